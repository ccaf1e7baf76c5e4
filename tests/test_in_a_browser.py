import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import critsweep
from tests.runner.isolated import namespace

NAMES = ["contact", "a long name, with <b>markup</b> & nowhere_to_break_it_on_a_narrow_screen"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="it needs Chromium")
@pytest.mark.slow
def test_the_report_fits_a_phone_and_the_ui_leads_to_a_plot_and_a_figure(tmp_path):
    systems = [{"model": "contact", "name": name} for name in NAMES]
    sweep = {"cpu_minutes": 0.06, "systems": systems, "resources": {"executor": "in-process"}}
    results = critsweep.run(sweep, tmp_path / "out", quiet=True)
    with namespace(tmp_path) as isolated:
        link = isolated.ui_link(results.folder)
        script = Path(__file__).with_name("browser.py")
        arguments = script, results.report.as_uri(), link, "contact order-parameter"
        reader = isolated.start(*arguments, program=sys.executable, stdout=subprocess.PIPE)
        seen = json.loads(reader.communicate(timeout=300)[0])
    assert seen["reached"] == NAMES
    assert seen["width"] == 390
    assert min(seen["images"]) > 500
    assert seen["points"] == (results.estimates.system == "contact").sum() > 1
    assert seen["figure"] > 500
