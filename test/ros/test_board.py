from ros2_vistars.ros.board import Board, Key


def board_with(*entries):
    board = Board()
    for number, name in entries:
        board.put(Key(7, number, number / 10), name, f"{name} {number}")
    return board


def test_the_newest_complete_step_wins_and_older_ones_are_never_run():
    board = board_with((1, "view"), (2, "view"), (3, "view"), (2, "flow"))
    assert board.claim("reader", ("view", "flow"))[1] == {"view": "view 2", "flow": "flow 2"}
    board.put(Key(7, 1, 0.1), "flow", "late")
    assert board.claim("reader", ("view", "flow")) is None
    assert board.claim("another", ("view",))[0].number == 3


def test_a_lost_record_costs_one_step():
    board = board_with((1, "view"), (2, "flow"), (3, "view"), (3, "flow"))
    assert board.claim("reader", ("view", "flow"))[0] == Key(7, 3, 0.3)


def test_a_late_input_is_the_latest_from_an_earlier_step():
    board = board_with((1, "motion"), (2, "motion"), (5, "motion"))
    assert board.before(Key(7, 5, 0.5), "motion") == "motion 2"
    assert board.before(Key(7, 1, 0.1), "motion") is None


def test_a_restarted_ingest_counts_afresh():
    board = board_with((900, "view"))
    board.claim("reader", ("view",))
    board.put(Key(8, 1, 0.0), "view", "new")
    assert board.claim("reader", ("view",))[1] == {"view": "new"}


def test_old_steps_are_let_go():
    board = board_with((0, "flow"), *((number, "view") for number in range(100)))
    assert board.claim("reader", ("flow",)) is None
