"""Uses the page of `laneflow explain --html` in a browser, and leaves page.png."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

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


def show(name, source):
    Path(name).write_text(source)
    subprocess.run(["laneflow", "explain", name, "--html", "page.html"], check=True)
    browser.get(Path("page.html").resolve().as_uri())
    assert browser.title == name


def element(name):
    return browser.find_element(By.ID, name)


def point_at(row, column, side):
    canvas = element("tile")
    cell = canvas.size["width"] // side
    x, y = ((index - side // 2) * cell + cell // 2 for index in (column, row))
    webdriver.ActionChains(browser).move_to_element_with_offset(canvas, x, y).perform()
    return element("owner").text


def colour(row, column):
    script = "const c = document.getElementById('tile'), s = c.width / 256;"
    script += f"return [...c.getContext('2d').getImageData({column} * s, {row} * s, 1, 1).data]"
    return browser.execute_script(script)


options = webdriver.ChromeOptions()
options.add_argument("--headless")
options.add_argument("--window-size=1400,1040")
if os.geteuid() == 0:  # Chromium has no sandbox for root.
    options.add_argument("--no-sandbox")
with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as browser:
    show("conflict.mlir", Path(sys.argv[1]).read_text())
    assert element("subject").text == "conversion of %s in @square"
    assert "elements change subgroups" in element("notes").text
    assert browser.find_elements(By.CSS_SELECTOR, ".row .shared")
    assert point_at(20, 37, 64).startswith("[20, 37]: subgroup ")
    browser.save_screenshot("page.png")

    show("<i>é.mlir", WRITTEN)
    browser.find_element(By.XPATH, "//button[.='%tile']").click()
    assert element("subject").text == "layout of %tile in @<b>k</b>"
    assert point_at(70, 147, 256) == "[70, 147]: subgroup 10, lane 3, register 25"
    assert colour(0, 0) == colour(31, 48) != colour(0, 1)
    assert colour(0, 0) != colour(32, 0)
    assert "</script><img" in element("source").text
    assert not browser.find_elements(By.CSS_SELECTOR, "img, b, i")

    large = subprocess.run(["laneflow-bench", "--write", "kernels", "2e4"], capture_output=True, text=True).stdout
    show("large.mlir", large)
    name = [line.split()[0] for line in large.splitlines() if "load_nd" in line][-1]
    element("find").send_keys(name, Keys.ENTER)
    assert element("subject").text.startswith(f"layout of {name} ")
    assert name in browser.find_element(By.CSS_SELECTOR, ".row.selected").text
    assert len(browser.find_elements(By.CLASS_NAME, "row")) < 100
    errors = [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
    assert not errors, errors
