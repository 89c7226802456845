# SPDX-License-Identifier: GPL-2.0
obj-m := drivers/infiniband/ulp/srpt/
