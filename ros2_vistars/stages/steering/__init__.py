"""The steering field, and the wheel speeds that follow it."""
