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

# The flow on the surface that a cell lies on, up to and including the contour that ends it above.
# A blank rug or shadow has no other, and only this tells it from a low wall.
SURFACE_SURE = 13  # how well that flow gives a range
SURFACE_STANDS = 14  # it puts the surface at the range of a foot just below the cell
SURFACE_LIES = 15  # it puts that contour on the floor

# What flow shows. Each counts flow cells, weighted by how sure they are.
ON_FLOOR = 16
RAISED = 17  # nearer than the floor on the same line of sight
SUNKEN = 18  # farther than the floor: a drop or a reflection
DISTANT = 19  # sunken so far that it hardly moves, as the reflection of a lamp does
MIRRORED = 20  # sunken, at a range at which something upright is seen too
ASTRAY = 21  # moving as no still surface could
FIXED = 22  # standing still in the picture while the floor there would flow
PRECISION = 23  # of the cells' inverse ranges
INVERSE_RANGE = 24  # their sum, each weighted by its precision

POOLED = 23  # the channels before this one are pooled into features
COUNT = 25  # of all the channels
FIRST_OF_FLOW = ON_FLOOR
