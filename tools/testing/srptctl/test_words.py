# SPDX-License-Identifier: GPL-2.0
"""Sizes, GIDs, limits and names, as people type them."""

import importlib
import sys
import unittest

from tree import SOURCE

sys.path.append(str(SOURCE))
words = importlib.import_module("srptconf.words")

GID = "ib.fe800000000000000002c90300a05de1"


class Words(unittest.TestCase):
    def assert_refuses(self, function, *texts: str) -> None:
        for text in texts:
            with self.subTest(text), self.assertRaises(words.Refused) as caught:
                function(text)
            self.assertIn(text, str(caught.exception))

    def test_sizes(self) -> None:
        for text in ("1536M", "1.5G", "1.5g", "1.5 GiB", "1.5GB", "1.5Gi", " 1.5\u00a0gb\r\n",
                     "1610612736", "1610612736B", "\ufeff１.５G"):
            self.assertEqual(words.parse_size(text), 3 << 29, text)
        self.assertEqual(words.parse_size("1.1M"), 282 * 4096)
        self.assert_refuses(words.parse_size, "", "G", "10", "0G", "-1G", "+1G", "1,5G", "1e3G",
                            "8E", "10Gbit", "1G 1G", "9" * 5000)

    def test_a_size_that_is_rounded_shows_its_bytes(self) -> None:
        self.assertEqual([words.size_text(size) for size in (0, 3 << 29, (1 << 30) + 512)],
                         ["0 bytes", "1.5 GiB", "1 GiB (1073742336 bytes)"])

    def test_gids(self) -> None:
        for text in (GID, GID.upper(), "0x" + GID[3:], "fe80:0000:0000:0000:0002:c903:00a0:5de1",
                     "FE80::2:C903:A0:5DE1\r", "0x0002c90300a05de1", "0002:c903:00a0:5de1,",
                     "00:02:c9:03:00:a0:5d:e1", "00-02-C9-03-00-A0-5D-E1", "\u200b" + GID,
                     "80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:a0:5d:e1"):
            self.assertEqual(words.parse_gid(text), GID, text)
        for text in "192.0.2.7", "::ffff:192.0.2.7":
            self.assertEqual(words.parse_gid(text), "ib.00000000000000000000ffffc0000207")
        self.assert_refuses(words.parse_gid, "", GID[:-1], GID + "0", "0" * 32, "fe80::", "web",
                            "00:02:c9:a0:5d:e1", "192.0.2", GID[:-1] + "g")

    def test_limits(self) -> None:
        def parse(text: str) -> int:
            return words.parse_limit(text, "--iops", 20, 10**7)

        self.assertEqual(list(map(parse, ("5000", "5,000", "5K", "0", "None", "20"))),
                         [5000, 5000, 5000, 0, 0, 20])
        self.assert_refuses(parse, "19", "-1", "5,0", "1.5", "10000001", "")

    def test_names(self) -> None:
        def parse(text: str) -> str:
            return words.new_name(text, "host", "_-")

        self.assertEqual(parse("\ufeffesx-1_a\r"), "esx-1_a")
        self.assert_refuses(parse, "", "-a", "a b", "a/b", "a.b", "é", "a" * 64, "NULL", GID[3:])
