/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in for the probes.h that kbuild generates, and describes the kernel
 * that the script kernel-code takes its headers from.
 */
#define HAVE_HEX_HEADER
