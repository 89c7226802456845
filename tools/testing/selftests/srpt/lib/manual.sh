# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The manual as test input, so that what it tells people to type is what runs.

MANUAL=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../../../../../Documentation")

# manual_commands PAGE [NAME]: print the page's "sh" code blocks, or the one with
# that :name:. Fails if there is none.
manual_commands() {
	awk -v name="${2:-}" '
		/^[^ ]/ { inside = $0 == ".. code-block:: sh"; wanted = name == ""; next }
		inside && $1 == ":name:" { wanted = wanted || $2 == name; next }
		inside && wanted && NF { print substr($0, 4); found = 1 }
		END { exit !found }
	' "$MANUAL/$1.rst"
}
