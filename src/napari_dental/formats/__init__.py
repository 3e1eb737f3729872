"""Results as files: ``.dental.json``, CSV, 3D Slicer, the HTML report and SVG."""

EXPORT_SUFFIXES = {"csv": ".csv", "slicer": ".mrk.json", "report": ".html", "svg": ".svg"}
