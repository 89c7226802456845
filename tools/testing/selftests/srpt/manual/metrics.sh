#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# boot: LAB_UNITS=tools/testing/selftests/srpt/units
# timeout: 300
#
# The commands of the monitoring page lead to metrics at node_exporter, and Prometheus's
# own tool accepts those and the alert rules.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/manual.sh"
. "$SUITE_DIR/lib/systemd.sh"

readonly SOURCE=$MANUAL/../tools/srptctl NAME=$'a "b" \\c\n{d}é'
readonly LABELS='host="a \"b\" \\c\\x0a{d}\\xc3\\xa9",lun="0"'

scrape() {
	python3 -c 'import urllib.request as web
print(web.urlopen("http://127.0.0.1:9100/metrics").read().decode())' >"$TMP/scraped" 2>/dev/null &&
		grep -q '^srpt_up 1' "$TMP/scraped"
}

promtool_accepts_the_metrics() {
	srptctl metrics >"$TMP/metrics"
	promtool check metrics <"$TMP/metrics"
	grep -qxF "srpt_write_bytes_total{$LABELS,backstore=\"rd_mcp_0/disk0\"} 65536" "$TMP/metrics"
}

follow_page() {
	# The packages are installed already, and the guest has no network.
	manual_commands monitoring timer | grep -v '^apt install' | bash -e
	defer systemctl disable --now srptctl-metrics.timer prometheus-node-exporter
	wait_for 40 scrape
	grep -qx 'node_textfile_scrape_error 0' "$TMP/scraped"
	grep -qE '^node_textfile_mtime_seconds\{file="(.*/)?srpt.prom"\}' "$TMP/scraped"
	grep -qxF "srpt_write_bytes_total{backstore=\"rd_mcp_0/disk0\",$LABELS} 65536" "$TMP/scraped"
	assert_eq "$(grep -c '^srpt_' "$TMP/scraped")" "$(srptctl metrics | grep -c '^srpt_')" \
		"the number of samples"
}

alerts_fire() {
	promtool test rules "$SUITE_DIR/fixtures/alerts-test.yml" >&2
}

alerts_use_real_metrics() {
	local name

	srptctl metrics >"$TMP/metrics"
	while read -r name; do
		grep -q "^# TYPE ${name%_bucket} " "$TMP/metrics" || fail "there is no metric $name"
	done < <(grep -o 'srpt_[a-z_]*' "$SOURCE/alerts.yml")
}

make -s -C "$SOURCE" -o all install
defer make -s -C "$SOURCE" uninstall
rxe_up
export_lun
cat <<<"$NAME" >"$ACL/tag"
srp_login
round_trip "$DISK" 64
run_case "promtool accepts the metrics, whatever a host is called" promtool_accepts_the_metrics
run_case "the page's timer brings every sample to node_exporter" follow_page
run_case "each alert fires on its fault, and none on a healthy target" alerts_fire
run_case "the alerts name only metrics that exist" alerts_use_real_metrics
