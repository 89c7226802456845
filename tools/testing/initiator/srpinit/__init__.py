# SPDX-License-Identifier: GPL-2.0
"""A scriptable SRP initiator for testing targets. See ../README.rst."""
