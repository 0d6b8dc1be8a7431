import os
import subprocess
import sys

SCRIPT = """
from PySide6.QtGui import QRawFont
from rtflms.settings import Settings
from rtflms_gui.application import open_window
window = open_window("simulate", Settings(), remember=False)
print(QRawFont.fromFont(window.font()).familyName())
"""


def test_off_screen_there_are_letters_even_where_qt_finds_no_font(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    bare = {"QT_QPA_PLATFORM": "offscreen", "FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | bare)
    assert output.strip() == b"DejaVu Sans"
