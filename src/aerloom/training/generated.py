"""Enlarges a training set with pairs that a translator makes, after Quan et al. 2018."""

from aerloom.errors import InputError
from aerloom.matching.picture import Picture
from aerloom.networks.translator import Translator
from aerloom.runtime.workers import Workers, one_worker
from aerloom.training.pairs import Sets, TrainingPair


def generated_pairs(
    translator: Translator, sets: Sets, lonely: list[Picture], workers: Workers
) -> list[TrainingPair]:
    """Give each image a made partner: one of the sensor that it is paired with, or for a lonely one, would be."""
    usable = [pair for pairs in sets for pair in pairs if set(pair.sensors) <= set(translator.sensors)]
    if not usable:
        raise InputError(
            f"The translator knows {', '.join(translator.sensors)}; to generate pairs, the sensors' folders must "
            "have two of those names."
        )
    jobs = [(picture, pair.sensors, own) for pair in usable for own, picture in enumerate(pair.pictures)]
    sensors = usable[0].sensors
    for picture in lonely:
        jobs.append((picture, sensors, sensors.index(translator.sensor_of(picture.sample(), sensors))))

    def generate(job: tuple[Picture, tuple[str, ...], int]) -> TrainingPair:
        picture, sensors, own = job
        made = Picture.of(translator.translate_whole(picture.levels[0], sensors[1 - own], one_worker()))
        return TrainingPair("generated", "generated", sensors, (made, picture) if own else (picture, made))

    return workers.map("Generating pairs", generate, jobs)
