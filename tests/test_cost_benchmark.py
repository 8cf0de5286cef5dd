from benchmarks.cost.prices import Bill, Exchange, Tariff

TOOLS, SYSTEM = (1,) * 1500, (2,) * 500


def test_only_the_longest_long_prefix_of_an_earlier_request_is_cached():
    bill = Bill.of(
        [
            Exchange([(), (3,) * 100], 5, is_round=False),
            Exchange([(), (3,) * 100], 5, is_round=False),
            Exchange([TOOLS, SYSTEM, (4,) * 100], 10, is_round=True),
            Exchange([TOOLS, (5,) * 500], 10, is_round=True),
            Exchange([TOOLS, SYSTEM, (4,) * 40 + (6,) * 60], 10, is_round=True),
        ]
    )
    assert bill == Bill(rounds=3, asides=2, cached=3540, new=2860, output=40, preamble=2000)
    tariff = Tariff(cached=0.5, new=2, output=10)
    assert bill.price(tariff) == 1770 + 5720 + 400
    assert bill.price(tariff, is_warm=True) == bill.price(tariff) - 3000
