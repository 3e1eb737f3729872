"""The papers' metrics, and the experiments that ``napari-dental evaluate`` runs."""
