#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a boot finds again, although a card or rtslib has been replaced.
. "$(dirname "$0")/../lib.sh"
. "$SUITE_DIR/lib/commands.sh"

readonly OPTIONS=/etc/modprobe.d/srpt-test.conf

# The host goes on with the line that it had for the other card.
first_card_replaced() {
	local guid

	guid=$(<"$PARAMETERS/srpt_service_guid")
	clear_with_rtslib
	unload_target
	rxe_down 1
	ctl restore --boot
	assert_eq "$(<"$PARAMETERS/srpt_service_guid")" "$guid" "the service GUID"

	# rdma-core or an initramfs may have loaded the driver first.
	clear_with_rtslib
	reload_target
	ctl restore --boot
	assert_eq "$(<"$PARAMETERS/srpt_service_guid")" "$guid" "the service GUID"
	login_from 0 2
	log_out
}

own_choice_wins() {
	echo 'options ib_srpt srpt_service_guid=abcdef' >$OPTIONS
	defer rm $OPTIONS
	clear_with_rtslib
	unload_target
	ctl restore --boot
	assert_eq "$(<"$PARAMETERS/srpt_service_guid")" 0x0000000000abcdef "the service GUID"
}

# To the installed rtslib, the files are where another build of it has left them.
other_directory() {
	local own=${SAVED_CONFIG%/*} other=/etc/target

	[[ $own != "$other" ]] || other=/etc/rtslib-fb-target
	clear_with_rtslib
	mkdir $other
	defer rm -r $other
	# rtslib warns that it can't have its own directory for reservations.
	defer env PYTHONWARNINGS=ignore targetctl clear
	mv "$own"/* $other
	touch $other/pr/aptpl_saved
	ctl restore --boot
	is_running disk
	assert_eq "$(<"$LIO/dbroot")" $other "LIO's directory for reservations"
	ctl block web
	assert_said "saved in $other/saveconfig.json"
	assert_eq "$(ls "$own")" '' "what is in rtslib's own directory"
	assert_match "$(srptctl doctor || true)" "ok +saved: [^:]*$other/saveconfig.json"
}

start_afresh
rxe_up 1
rxe_up 0
ctl disk add disk "$TMP/disk.img" --size 1M
ctl host add web "$(address 0 2)"
run_case "the service GUID outlasts the card that gave it" first_card_replaced
run_case "a service GUID in modprobe.d wins" own_choice_wins
run_case "the saved files are found in Debian's directory or upstream's" other_directory
