"""Any two sets of marks on the same images, scored against each other."""

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2")
