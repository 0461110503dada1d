"""The mushroom body: learning a route, and finding the robot on it again."""
