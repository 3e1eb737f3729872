"""Method ``pictorial-dbm``: HOG detectors in a pictorial model, and a DBM per structure."""
