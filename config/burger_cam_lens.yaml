# The stock burger_cam's lens: radius = 4 f tan(angle / 4), over 3.183 rad from edge to edge.
# The coefficients are that tangent's series.
image_width: 320
image_height: 240
camera_name: burger_cam
camera_matrix:
  rows: 3
  cols: 3
  data: [95.172, 0, 159.5, 0, 95.172, 119.5, 0, 0, 1]
distortion_model: equidistant
distortion_coefficients:
  rows: 1
  cols: 4
  data: [0.0208333, 0.0005208, 0.0000132, 0.0000003]
