"""Uses the page by mouse and by keyboard, in a wide and in a narrow window, and leaves page.png."""

import subprocess
import unittest
from pathlib import Path

import browser
from browser import ROOT
from selenium.webdriver.common.keys import Keys

ATTENTION, TRANSPOSE = ROOT / "test/Inputs/tiles/attention.mlir", ROOT / "examples/transpose.mlir"
# 8 by 4 subgroups hold 32x64 elements each, and lanes take turns along a row.
WRITTEN = """
// </script><img src=x onerror="document.title = 'ran'"><!--
#l = #xegpu.layout<sg_layout = [8, 4], sg_data = [32, 64], lane_layout = [1, 16], lane_data = [1, 1]>
!t = !xegpu.tensor_desc<256x256xf32, #l>
gpu.module @kernels [#xevm.target<chip = "pvc">] {
  gpu.func @"<b>k</b>"(%A: memref<256x256xf32>) kernel attributes {known_block_size = array<i32: 512, 1, 1>} {
    %d = xegpu.create_nd_tdesc %A : memref<256x256xf32> -> !t
    %tile = xegpu.load_nd %d[0, 0] : !t -> vector<256x256xf32>
    %twice = arith.addf %tile, %tile : vector<256x256xf32> loc("<img src=x>":3:1)
    xegpu.store_nd %twice, %d[0, 0] : vector<256x256xf32>, !t
    gpu.return
  }
}
"""
# Two subgroups hold halves, first of the rows and then of the columns, and lanes then take columns in pairs.
CONVERTED = """
#rows = #xegpu.layout<sg_layout = [2, 1], sg_data = [8, 64], lane_layout = [1, 16], lane_data = [1, 1]>
#columns = #xegpu.layout<sg_layout = [1, 2], sg_data = [16, 32], lane_layout = [1, 16], lane_data = [1, 2]>
gpu.module @kernels [#xevm.target<chip = "pvc">] {
  gpu.func @k(%A: memref<16x64xf32>, %B: memref<16x64xf32>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %a = xegpu.create_nd_tdesc %A : memref<16x64xf32> -> !xegpu.tensor_desc<16x64xf32, #rows>
    %b = xegpu.create_nd_tdesc %B : memref<16x64xf32> -> !xegpu.tensor_desc<16x64xf32, #columns>
    %x = xegpu.load_nd %a[0, 0] : !xegpu.tensor_desc<16x64xf32, #rows> -> vector<16x64xf32>
    xegpu.store_nd %x, %b[0, 0] : vector<16x64xf32>, !xegpu.tensor_desc<16x64xf32, #columns>
    gpu.return
  }
}
"""


def write(name, text):
    Path(name).write_text(text)
    return name


class Wide(browser.PageTest):
    def test_a_conversion_says_why(self):
        self.show(write("conflict.mlir", (ROOT / "examples/conflict.mlir").read_text()))
        self.assertEqual(self.read("#subject"), "conversion of %s in @square")
        self.assertIn("elements change subgroups", self.read("#notes"))
        self.assertTrue(self.find_all(".row .shared"))
        self.assertIn("[20, 37]: subgroup ", self.point_at(self.find("#tile"), 20, 37, 64, 64))
        if self.size == Wide.size:
            self.browser.execute_script("panel.scrollTop = 0")
            self.browser.save_screenshot("page.png")

    def test_a_conversion_shows_what_changes_hands(self):
        self.show(write("converted.mlir", CONVERTED))
        before, after, moves = self.find_all("canvas")
        self.assertEqual(before.location["y"], after.location["y"])
        self.assertEqual(self.point_at(after, 3, 37, 16, 64).splitlines(),
                         ["From [3, 37]: subgroup 0, lane 5, register 14", "To [3, 37]: subgroup 1, lane 2, register 7",
                          "It leaves its subgroup."])
        self.assertIn("It goes to another lane.", self.point_at(moves, 3, 5, 16, 64))
        self.assertIn("It stays in its thread.", self.point_at(before, 12, 63, 16, 64))
        colours = {tuple(self.colour(moves, *at, 16, 64)) for at in [(3, 37), (12, 5), (3, 5), (12, 63)]}
        self.assertEqual(len(colours), 3)

    def test_a_large_tile_by_mouse_field_and_keys(self):
        self.show(write("<i>é.mlir", WRITTEN))
        self.click("%tile")
        tile = self.find("#tile")
        self.assertEqual(self.point_at(tile, 70, 147, 256, 256), "[70, 147]: subgroup 10, lane 3, register 25")
        colours = [self.colour(tile, *at, 256, 256) for at in [(0, 0), (31, 48), (0, 1), (32, 0)]]
        self.assertEqual([each == colours[0] for each in colours], [True, True, False, False])
        self.assertIn("128", [tick.get_property("textContent") for tick in self.find_all(".tick.across")])
        self.assertIn("subgroup 7", self.find(".legend").get_property("textContent"))
        self.find(".controls input").send_keys("255, 0")
        self.assertEqual(self.read("#owner"), "[255, 0]: subgroup 28, lane 0, register 124")
        self.press(Keys.TAB, Keys.TAB, Keys.UP, Keys.RIGHT)
        self.assertEqual(self.read("#owner"), "[254, 1]: subgroup 28, lane 1, register 120")
        self.find(".controls input").send_keys(", 1")
        self.assertIn("each dimension of 256x256", self.read("#owner"))

    def test_text_stays_text_and_needs_no_network(self):
        self.show(write("<i>é.mlir", WRITTEN))
        self.assertEqual(self.browser.title, "<i>é.mlir")
        self.click("%twice")
        self.assertEqual(self.read("#subject"), "layout of %twice in @<b>k</b>")
        self.search("2")
        self.assertIn("</script><img", self.read("#source"))
        self.assertEqual(self.find_all("img, b, i, [src], [href]"), [])
        self.assertEqual(self.browser.execute_script("return performance.getEntriesByType('resource')"), [])

    def test_a_loop_says_why_and_shows_a_warp(self):
        first = self.show(TRANSPOSE, "--target=sm_80")["nests"][0]["runner_up"]["warps"][0]["offsets"][0]
        self.click("%i")
        for text in ("thread_x", "bytes per step: {memref.load@8: 8192, memref.store@9: 4}", "with thread x on %j"):
            self.assertIn(text, self.find("#panel").get_property("textContent"))
        choice, other = self.find_all("canvas")[:2]
        self.assertEqual(self.point_at(choice, 0, 5, 1, 32), "The choice, byte 20: lane 5")
        self.assertEqual(self.point_at(other, 3, first // 4, 32, 32), f"The runner-up, byte {first + 6144}: lane 3")
        self.assertIn("moved with its sector, and not used", self.point_at(other, 3, first // 4 ^ 1, 32, 32))
        self.find("select").send_keys("load")
        self.assertEqual(self.point_at(self.find_all("canvas")[1], 0, 5, 1, 32), "The runner-up, byte 20: lane 5")

    def test_a_swizzle_says_why_and_shows_the_banks(self):
        self.show(ROOT / "examples/tma_transpose.mlir", "--target=sm_90")
        self.assertIn("would share banks without a swizzle", self.read("#notes"))
        # The CUDA C++ Programming Guide's 128-byte swizzle puts chunk 1 of row 3 into the place of chunk 2.
        self.assertEqual(self.point_at(self.find("#tile"), 3, 4, 32, 32).splitlines(),
                         ["Without the swizzle, [3, 4]: bank 4, byte 400",
                          "With the swizzle, [3, 4]: bank 8, byte 416"])

    def test_the_focus_outlasts_selecting_and_scrolling(self):
        self.show(ATTENTION, "--target=sm_80")
        self.search("%q")
        self.click("%q")
        self.press(Keys.TAB, Keys.ENTER)
        button = self.browser.switch_to.active_element
        self.assertEqual((button.text, self.read("#subject")), ("%state#0", "layout of %state#0 in @attention"))
        for top in (10000, 0):
            self.browser.execute_script("document.getElementById('source').scrollTop = arguments[0]", top)
            self.settle()
            self.assertEqual(self.browser.switch_to.active_element, button)
        self.press(Keys.DOWN)
        self.assertEqual(self.browser.switch_to.active_element.text, "%state#1")
        self.assertIn("%state#1", self.read("#subject"))

    def test_tab_reaches_a_button_far_below(self):
        self.show(write("far.mlir", WRITTEN.replace("    %twice =", "\n" * 500 + "    %twice =")))
        self.click("%tile")
        self.press(Keys.TAB, Keys.SPACE)
        self.assertIn("%twice", self.read("#subject"))

    def test_search_always_answers(self):
        self.show(ATTENTION, "--target=sm_80")
        self.assertEqual((self.search("%state"), self.read("#subject")), ("1 of 3", "layout of %state#0 in @attention"))
        self.assertEqual((self.search("state"), self.read("#subject")), ("2 of 3", "layout of %state#1 in @attention"))
        self.assertEqual(self.search("%bx"), "Nothing was decided about %bx; this is line 19.")
        self.assertEqual(self.search("%nothing"), "%nothing is not in the source.")
        self.assertEqual(self.search("9999"), "There is no line 9999.")
        self.assertEqual(self.search("vector.con"), "vector.con is on line 24.")

    def test_a_filtered_page_says_so(self):
        for option in ("--value=%x", "--line=16"):
            self.show(ROOT / "examples/conflict.mlir", option)
            self.assertRegex(self.read("#summary"), r"conversions in the module: 1 · showing the [12] of 17 decisions")

    def test_debug_locations(self):
        printed = subprocess.check_output(["laneflow-opt", "--mlir-print-debuginfo", TRANSPOSE], text=True)
        self.show(write("printed.mlir", printed), "--target=sm_80")
        self.click("%arg2")
        self.assertEqual((self.read("#subject"), self.read("#decision")),
                         ("dimension of %arg2 in @transpose", "thread_x"))
        self.assertIn("scf.parallel", self.read(".row.selected"))

    def test_dimensions_of_linalg(self):
        self.show(ROOT / "test/Inputs/loops/linalg_matmul.mlir", "--target=sm_80", "--no-fuse")
        self.click("d1")
        self.assertEqual(self.read("#decision"), "thread_x")
        self.assertEqual([each.text for each in self.find_all(".row .dimension, .row .stride")], ["d0", "d1", "d2"])

    def test_gathers_say_why(self):
        self.show(write("odd.mlir", WRITTEN.replace("memref<256x256", "memref<256x257")))
        self.click("access")
        self.assertEqual(self.read("#decision"), "by gathers")
        self.assertIn("a multiple of 16 bytes apart", self.read("#notes"))

    def test_a_large_module(self):
        large = subprocess.check_output(["laneflow-bench", "--write", "kernels", "1e4"], text=True)
        self.show(write("large.mlir", large))
        name = [line.split()[0] for line in large.splitlines() if "load_nd" in line][-1]
        self.search(name)
        self.assertIn(f"layout of {name} ", self.read("#subject"))
        self.assertIn(name, self.read(".row.selected"))
        self.assertLess(len(self.find_all(".row")), 100)

    def test_costs_stand_beside_their_lines(self):
        self.show(TRANSPOSE, "--target=sm_80", "--policy=last-three", command="check")
        self.assertEqual(self.read("#subject"), "Line 8")
        self.show(ROOT / "test/Inputs/loops/reduce_rows.mlir", "--target=sm_80", command="check")
        self.assertEqual((self.read(".row.selected .number"), self.read(".row.selected .count")), ("10", "16,384"))
        self.assertIn("memref.load", self.read(".row.selected"))
        ranking = [each.get_property("textContent") for each in self.find_all("#ranking td button")]
        self.assertEqual(ranking, ["10", "9", "17"])
        self.find_all("#ranking th button")[3].send_keys(Keys.ENTER)
        self.press(Keys.TAB, Keys.TAB, Keys.ENTER)
        self.assertEqual((self.read("#subject"), self.read("#notes")), ("Line 9", "shuffles: 2,560"))


class Narrow(Wide):
    size = 720, 900

    def test_the_tile_stays_under_the_pointer(self):
        for width in (400, 720, 744, 768):
            self.browser.set_window_size(width, 900)
            self.show(ROOT / "examples/conflict.mlir")
            tile = self.find("#tile")
            measure = "return [panel.scrollHeight, panel.scrollTop + tile.getBoundingClientRect().y, tile.width]"
            before = self.browser.execute_script(measure)
            for row, column in [(0, 0), (63, 63), (20, 37)]:
                self.assertIn(f"[{row}, {column}]", self.point_at(tile, row, column, 64, 64))
                self.assertEqual(self.browser.execute_script(measure), before)
            self.assertFalse(self.browser.execute_script("return document.body.scrollWidth > innerWidth"))


unittest.main()
