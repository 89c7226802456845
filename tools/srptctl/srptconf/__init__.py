# SPDX-License-Identifier: GPL-2.0
"""Each command edits a copy of the configuration, and change.py makes that copy the truth."""
