"""Reports. Only `page` imports matplotlib, so that plots cost nothing until a page is written."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, AMBER, GREY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#777777"
COLOURS = (BLUE, RED, GREEN, AMBER, "#cc79a7", "#56b4e9", GREY)
