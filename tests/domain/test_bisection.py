from kvgui.domain.bisection import largest, largest_near


def test_any_guess_finds_the_largest_without_leaving_the_range():
    for ceiling in range(20):
        for answer in range(ceiling + 1):
            for guess in range(-2, ceiling + 3):

                def holds(n, answer=answer, ceiling=ceiling):
                    assert 1 <= n <= ceiling
                    return n <= answer

                assert largest_near(holds, ceiling, guess) == answer


def test_a_right_guess_takes_two_calls():
    asked = []

    def holds(n):
        asked.append(n)
        return n <= 700

    assert largest_near(holds, 10_000, 700) == 700
    assert asked == [700, 701]
    assert largest(holds, 10_000) == 700
