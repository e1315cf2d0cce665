import gc
import weakref

from irviz.collector import collector_paused


class Knot:
    def __init__(self):
        self.itself = self


def test_the_garbage_of_many_small_pauses_stays_young_enough_to_be_collected():
    thresholds, was_enabled = gc.get_threshold(), gc.isenabled()
    gc.set_threshold(10**9)
    gc.enable()
    try:
        first = weakref.ref(Knot())
        for _ in range(30):
            with collector_paused():
                for _ in range(10_000):
                    Knot()
        gc.collect(0)
        assert first() is None
    finally:
        gc.set_threshold(*thresholds)
        if not was_enabled:
            gc.disable()
