# An example for `--world`, in either simulator. Places are [x, y] in metres.
start: [0, 0, 0]
goal: [4, 0]
floor: {pattern: planks, colour: [0.45, 0.28, 0.14], gloss: 0.6}
things:
  walls: {kind: room, from: [-1, -2], to: [5, 2], colour: [0.8, 0.8, 0.7]}
  sofa: {kind: box, at: [1.6, 0.4], size_m: [0.8, 1.4], gap_m: 0.08, colour: [0.6, 0.15, 0.1]}
  bin: {kind: cylinder, at: [3, -0.6], diameter_m: 0.3, height_m: 0.35, pattern: bricks}
  lamp: {kind: cylinder, at: [4.6, -1.2], diameter_m: 0.3, height_m: 0.3, gap_m: 1.2, glow: 15}
  mat: {kind: rug, at: [1.5, -1], size_m: [1.2, 0.7], yaw_rad: 0.3, pattern: carpet}
  cellar: {kind: drop, at: [3.6, 1.3], size_m: [1.35, 0.9], depth_m: 0.9, steps: 5}
