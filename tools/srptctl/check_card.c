// SPDX-License-Identifier: GPL-2.0
/* Cards and their PCIe links. */
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "fs.h"
#include "output.h"

#define PCI_VENDOR_MELLANOX 0x15b3

struct pcie_link {
	double gts; /* GT/s per lane */
	unsigned int lanes;
};

/* A virtual function has no link of its own. */
static const char *pci_dir(const char *device)
{
	const char *dir = format(RDMA_CLASS_DIR "/%s/device", device);

	return fs_exists("%s/physfn", dir) ? format("%s/physfn", dir) : dir;
}

static struct pcie_link read_link(const char *device, const char *which)
{
	const char *dir = pci_dir(device);

	return (struct pcie_link){
		strtod(fs_text(dir, format("%s_link_speed", which)), NULL),
		fs_number(dir, format("%s_link_width", which)),
	};
}

/* 8b/10b encoding up to 5 GT/s, and 128b/130b beyond. */
static unsigned int megabytes(struct pcie_link link)
{
	double efficiency = link.gts < 8 ? 8.0 / 10 : 128.0 / 130;

	return link.gts * 1000 * link.lanes * efficiency / 8;
}

/* Returns MB/s, or 0 if the device has no PCIe link that we can see. */
unsigned int pcie_ceiling(const char *device)
{
	return megabytes(read_link(device, "current"));
}

static const char *describe(struct pcie_link link)
{
	return format("x%u at %g GT/s (%u MB/s)", link.lanes, link.gts,
		      megabytes(link));
}

static void check_pcie(const char *device)
{
	struct pcie_link now = read_link(device, "current");
	struct pcie_link best = read_link(device, "max");
	const char *slot = fs_link(pci_dir(device));

	if (!megabytes(now))
		return;
	if (megabytes(now) >= megabytes(best)) {
		finding(LEVEL_OK, "pcie", "%s runs %s, all that it supports",
			device, describe(now));
		return;
	}
	finding(LEVEL_ADVICE, "pcie", "%s runs %s, but supports %s", device,
		describe(now), describe(best));
	because("The slot is narrower or older than the card, or the firmware limits it. Move the card to a slot that offers x%u at %g GT/s.",
		best.lanes, best.gts);
	if (slot)
		cure_on(ON_TARGET, "shows LnkCap and LnkSta", "lspci -vv -s %s",
			shell_word(base_name(slot)));
}

/* Mellanox's PCI drivers load by themselves; their RDMA halves may not. */
static bool explain_unbound_card(void)
{
	struct path_list devices = fs_list("/sys/bus/pci/devices", "*");

	for_each(dir, devices.paths, devices.count) {
		const char *driver;

		if (fs_number(*dir, "vendor") != PCI_VENDOR_MELLANOX)
			continue;
		driver = base_name(fs_link(format("%s/driver", *dir)) ?: "");
		because("PCI device %s is a Mellanox card, but its RDMA driver is not running.",
			base_name(*dir));
		if (!strcmp(driver, "mlx4_core"))
			cure("modprobe mlx4_ib");
		else if (!strcmp(driver, "mlx5_core"))
			cure("modprobe mlx5_ib");
		else
			cure("modprobe -a mlx4_ib mlx5_ib; dmesg | grep mlx");
		return true;
	}
	return false;
}

static void report_no_card(const struct system *sys)
{
	finding(sys->exports.count ? LEVEL_ERROR : LEVEL_WARNING, "card",
		"there is no RDMA device");
	because("That is also why targetcli shows no /srpt.");
	if (explain_unbound_card())
		return;
	because("Fit a card and load its driver, or try soft-RoCE on the interface of the default route.");
	cure_on(ON_TARGET, "for soft-RoCE",
		"modprobe rdma_rxe && rdma link add rxe0 type rxe netdev $(ip -o route show default | grep -om1 'dev [^ ]*' | cut -c5-)");
}

void check_cards(const struct system *sys)
{
	const char *previous = "";

	if (!sys->ports.count)
		report_no_card(sys);
	for_each(port, sys->ports.ports, sys->ports.count) {
		const char *dir = format(RDMA_CLASS_DIR "/%s", port->device);
		const char *firmware = fs_text(dir, "fw_ver");

		if (!strcmp(port->device, previous))
			continue;
		previous = port->device;
		finding(LEVEL_OK, "card", "%s is present%s%s%s", port->device,
			fs_exists("%s/device/physfn", dir) ?
				", as a virtual function" :
				"",
			*firmware ? ", firmware " : "", firmware);
		check_pcie(port->device);
	}
}
