from ros2_vistars.ros.nodes.step_buffer import StepBuffer, StepKey


def buffer_with(*entries):
    steps = StepBuffer()
    for number, name in entries:
        steps.put(StepKey(7, number, number / 10), name, f"{name} {number}")
    return steps


def test_the_newest_complete_step_wins_and_older_ones_are_never_run():
    steps = buffer_with((1, "view"), (2, "view"), (3, "view"), (2, "flow"))
    assert steps.claim("reader", ("view", "flow")).records == {"view": "view 2", "flow": "flow 2"}
    steps.put(StepKey(7, 1, 0.1), "flow", "late")
    assert steps.claim("reader", ("view", "flow")) is None
    assert steps.claim("another", ("view",)).key.number == 3


def test_a_lost_record_costs_one_step():
    steps = buffer_with((1, "view"), (2, "flow"), (3, "view"), (3, "flow"))
    assert steps.claim("reader", ("view", "flow")).key == StepKey(7, 3, 0.3)


def test_a_late_input_is_the_latest_from_an_earlier_step():
    steps = buffer_with((1, "motion"), (2, "motion"), (5, "motion"))
    assert steps.before(StepKey(7, 5, 0.5), "motion") == "motion 2"
    assert steps.before(StepKey(7, 1, 0.1), "motion") is None


def test_a_restarted_ingest_counts_afresh():
    steps = buffer_with((900, "view"))
    steps.claim("reader", ("view",))
    steps.put(StepKey(8, 1, 0.0), "view", "new")
    assert steps.claim("reader", ("view",)).records == {"view": "new"}


def test_old_steps_are_let_go():
    steps = buffer_with((0, "flow"), *((number, "view") for number in range(100)))
    assert steps.claim("reader", ("flow",)) is None
