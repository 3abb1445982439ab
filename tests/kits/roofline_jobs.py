"""What the tests of the roofline run in a worker."""

from tilewright.backends.cpu.roofline.work import work_of


def count(binary, reference, cpu):
    """Also says whether the counting left the right results in `y`."""
    runner = cpu.runner(reference)
    work = work_of(binary, runner, cpu)
    counted = runner.stopwatch.arrays["y"].copy()
    runner.sampler(binary)()
    return work, (counted == runner.stopwatch.arrays["y"]).all()


def measure(finalist, winner, reference, cpu):
    gauge = cpu.gauge(finalist, 1.0, cpu.runner(reference))
    gauge.sample()
    return gauge.roofline(winner)
