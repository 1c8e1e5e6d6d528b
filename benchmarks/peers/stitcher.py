"""stitcher.py PHOTOS OUT.jpg SHRINK: OpenCV's Stitcher in scans mode. Prints how many photos it used."""

import sys
from pathlib import Path

import cv2

folder, output, shrink = sys.argv[1:]
flag = {"1": cv2.IMREAD_COLOR, "2": cv2.IMREAD_REDUCED_COLOR_2}[shrink]
stitcher = cv2.Stitcher.create(cv2.Stitcher_SCANS)
status, picture = stitcher.stitch(
    [cv2.imread(str(path), flag) for path in sorted(Path(folder).glob("*.[jJ][pP][gG]"))]
)
if status == cv2.Stitcher_OK:
    cv2.imwrite(output, picture)
print(len(stitcher.component()) if status == cv2.Stitcher_OK else 0)
