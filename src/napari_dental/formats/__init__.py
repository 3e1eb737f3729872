"""Results as files: ``.dental.json``, CSV, 3D Slicer and the HTML report."""
