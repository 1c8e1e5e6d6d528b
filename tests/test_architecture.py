import ast
import subprocess
import sys
from pathlib import Path

import aerloom

# A package may import only from those in later rows.
LAYERS = [
    ["cli"],
    ["simulation", "following", "livemap", "courses"],
    ["mosaicking", "landing"],
    ["registration", "tracking"],
    ["training"],
    ["rendering", "reporting", "matching"],
    ["networks", "formats"],
    ["runtime", "geometry"],
]
DEPTH = {package: depth for depth, row in enumerate(LAYERS) for package in row}


def test_imports_run_one_way():
    root = Path(aerloom.__file__).parent
    upward = []
    for path in root.glob("*/**/*.py"):
        own = path.relative_to(root).parts[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("aerloom."):
                package = node.module.split(".")[1]
                if package != own and DEPTH.get(package, len(LAYERS)) <= DEPTH[own]:
                    upward.append(f"{path.relative_to(root)} imports {node.module}")
    assert not upward


def test_the_command_line_loads_no_heavy_library():
    code = "import sys, aerloom.cli; print({'numpy', 'cv2', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
