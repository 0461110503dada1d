"""The kinds of evidence. Each is one plane over the polar grid."""

# What the picture shows. Brightness, colour and texture are logarithms, so exposure is an offset.
SEEN = 0  # 1 in the picture, and 0 outside it or on the robot's own body
BRIGHTNESS = 1
REDNESS = 2
BLUENESS = 3
TEXTURE = 4
STEP = 5  # a contour across the ray, at the cell's top
SLOPE = 6  # brightness rising to the left; it lasts along an upright edge
RIDGE = 7  # brighter than both sides; it lasts along a thin leg
TOP = 8  # the dip of the next clear contour above, as a share of the cell's own
CHANGE = 9  # since the previous look
FLOOR_GREY = 10  # how usual the brightness and texture are for the floor
FLOOR_COLOUR = 11  # how usual the colour is

# What flow shows. Each counts flow cells, weighted by how sure they are.
ON_FLOOR = 12
RAISED = 13  # nearer than the floor on the same line of sight
SUNKEN = 14  # farther than the floor: a drop or a reflection
DISTANT = 15  # sunken so far that it hardly moves, as the reflection of a lamp does
MIRRORED = 16  # sunken, at a range at which something upright is seen too
ASTRAY = 17  # moving as no still surface could
FIXED = 18  # standing still in the picture while the floor there would flow

COUNT = 19
FIRST_OF_FLOW = ON_FLOOR
