# SPDX-License-Identifier: GPL-2.0

.PHONY: docs

docs: ## build the manual into build/html; a warning is an error
	@command -v sphinx-build >/dev/null || \
		{ echo "Sphinx is missing; run: apt install python3-sphinx" >&2; exit 1; }
	sphinx-build -q -E -W --keep-going -n -b html Documentation build/html
