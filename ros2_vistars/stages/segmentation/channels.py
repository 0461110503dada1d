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
CLIPPED = 10  # too bright to show any texture, as a lamp or its reflection is
FLOOR_GREY = 11  # how usual the brightness and texture are for the floor
FLOOR_COLOUR = 12  # how usual the colour is

# What flow shows. Each counts flow cells, weighted by how sure they are.
ON_FLOOR = 13
RAISED = 14  # nearer than the floor on the same line of sight
SUNKEN = 15  # farther than the floor: a drop or a reflection
DISTANT = 16  # sunken so far that it hardly moves, as the reflection of a lamp does
MIRRORED = 17  # sunken, at a range at which something upright is seen too
ASTRAY = 18  # moving as no still surface could
FIXED = 19  # standing still in the picture while the floor there would flow

COUNT = 20
FIRST_OF_FLOW = ON_FLOOR
