"""rclpy's action client, made safe to call while another thread spins."""

import threading

from rclpy.action import ActionClient


class LockedActionClient(ActionClient):
    """rclpy notes a request only after sending it, and drops an answer that comes in between."""

    def __init__(self, *arguments):
        self._sending = threading.RLock()
        super().__init__(*arguments)

    async def execute(self, taken_data):
        with self._sending:
            await super().execute(taken_data)

    def send_goal_async(self, *arguments):
        with self._sending:
            return super().send_goal_async(*arguments)

    def _get_result_async(self, handle):
        with self._sending:
            return super()._get_result_async(handle)

    def _cancel_goal_async(self, handle):
        with self._sending:
            return super()._cancel_goal_async(handle)
