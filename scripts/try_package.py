"""Builds the package, installs it in a new environment outside the checkout, and runs each job there once."""

import argparse
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = [
    "demo flight",
    "translate flight/photos/SIM_00001.JPG -o sar.png --to sar",
    "register flight/photos/SIM_00001.JPG sar.png -o aligned.tif --method siamese",
    "simulate descent descents --condition scale --frames 30",
    "track {video} --pad h -o boxes.csv",
]


def built(kind, folder):
    if kind == "git":
        return f"git+{ROOT.as_uri()}"
    command = [sys.executable, "-m", "build", f"--{kind}", "--outdir", folder / "dist", ROOT]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return next((folder / "dist").iterdir())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["wheel", "sdist", "git"], help="git installs the last commit")
    kind = parser.parse_args().kind
    with tempfile.TemporaryDirectory() as name:
        folder, builder = Path(name), venv.EnvBuilder(with_pip=True)
        builder.create(folder / "environment")
        programs = Path(builder.ensure_directories(folder / "environment").bin_path)
        subprocess.run([programs / "pip", "install", "--quiet", built(kind, folder)], check=True)
        for command in COMMANDS:
            words = [word.format(video=next(folder.glob("descents/*/*.mp4"), None)) for word in command.split()]
            subprocess.run([programs / "aerloom", *words], cwd=folder, check=True)


if __name__ == "__main__":
    main()
