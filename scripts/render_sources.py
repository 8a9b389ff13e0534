"""Render the three bundled sources: python scripts/render_sources.py

Needs mido, and Debian's fluidsynth and fluid-soundfont-gm (FluidR3_GM, MIT licence).
The music is in the public domain; the arrangements are ours.
"""

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import mido
import numpy as np
import soundfile

SAMPLE_RATE = 44_100
DURATION_S = 11
FADE_S = 0.03
PEAK = 0.89  # -1 dBFS, as in Audealize's own samples
SOUNDFONT = Path("/usr/share/sounds/sf2/FluidR3_GM.sf2")
FOLDER = Path(__file__).parent.parent / "reproduce" / "data" / "sources"
SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}


@dataclass(frozen=True)
class Voice:
    program: int  # General MIDI, from 0
    velocity: int
    pan: int
    notes: str  # one token a step: a note such as F#4, "-" to hold it, "." for silence
    step_s: float
    ring_s: float = 0.02  # how long a note sounds on into the next


def guitar() -> list[Voice]:
    """Romance (anonymous, Spain, nineteenth century), bars 1 to 7."""
    step_s = 0.18
    melody = "B4 B4 B4  B4 A4 G4  G4 F#4 E4  E4 G4 B4  E5 E5 E5  E5 D5 C5  C5 B4 A4"
    return [
        Voice(24, 100, 64, melody, 3 * step_s),
        Voice(24, 72, 56, ". B3 - " * 18 + ". E4 - " * 3, step_s, ring_s=0.15),
        Voice(24, 68, 72, ". . G3 " * 18 + ". . C4 " * 3, step_s, ring_s=0.34),
        Voice(24, 92, 64, "E2 E2 E2 E2 E2 E2 A2", 9 * step_s),
    ]


def piano() -> list[Voice]:
    """Beethoven, Bagatelle in A minor, WoO 59 ("Für Elise", 1810), the first eight bars."""
    step_s = 0.225
    theme = "E5 D#5  E5 D#5 E5 B4 D5 C5  A4 - - C4 E4 A4  B4 - - E4 "
    melody = theme + "G#4 B4  C5 - - E4 " + theme + "C5 B4  A4 - - - - -"

    def left(minor: str, major: str, velocity: int) -> Voice:
        """One note of each broken chord, held to the end of its bar as under the pedal."""
        phrase = f". . . . . .  {minor} {major} {minor} "
        return Voice(0, velocity, 64, ". . " + phrase * 2, step_s)

    return [
        Voice(0, 92, 64, melody, step_s, ring_s=0.06),
        left("A2 - - - - -", "E2 - - - - -", 82),
        left(". E3 - - - -", ". E3 - - - -", 70),
        left(". . A3 - - -", ". . G#3 - - -", 74),
    ]


def ensemble() -> list[Voice]:
    """Pachelbel, Canon in D (about 1700): three of its lines over one round of the ground."""
    beat_s = 1.4
    running = (
        "A5 - F#5 G5 A5 - F#5 G5  A5 A4 B4 C#5 D5 E5 F#5 G5 "
        "F#5 - D5 E5 F#5 - F#4 G4  A4 B4 A4 G4 A4 F#4 G4 A4 "
        "G4 - B4 A4 G4 - F#4 E4  F#4 E4 D4 E4 F#4 G4 A4 B4 "
        "G4 - B4 A4 B4 - C#5 D5  A4 B4 C#5 D5 E5 F#5 G5 A5"
    )
    return [
        Voice(40, 100, 40, running, beat_s / 8),
        Voice(48, 82, 52, "F#5 E5 D5 C#5 B4 A4 B4 C#5", beat_s, ring_s=0.08),
        Voice(41, 76, 76, "D4 C#4 B3 A3 G3 F#3 G3 E3", beat_s, ring_s=0.08),
        Voice(42, 84, 88, "D3 A2 B2 F#2 G2 D2 G2 A2", beat_s, ring_s=0.08),
        Voice(43, 72, 80, "D2 A1 B1 F#1 G1 D2 G1 A1", beat_s, ring_s=0.08),
    ]


def midi_number(name: str) -> int:
    return SEMITONES[name[0]] + name.count("#") + 12 * (int(name[-1]) + 1)


def spans(voice: Voice) -> list[tuple[int, float, float]]:
    """(MIDI number, start_s, end_s) of each note."""
    notes: list[tuple[int, float, float]] = []
    for step, token in enumerate(voice.notes.split()):
        end_s = (step + 1) * voice.step_s + voice.ring_s
        if token == "-":
            notes[-1] = (*notes[-1][:2], end_s)
        elif token != ".":
            notes.append((midi_number(token), step * voice.step_s, end_s))
    return notes


def write_midi(voices: list[Voice], path: Path) -> None:
    random = np.random.default_rng(0)
    song = mido.MidiFile(ticks_per_beat=500)  # at the default tempo, a tick is a millisecond
    for index, voice in enumerate(voices):
        # Notes alternate between two channels, so that one's end cannot cut its repeat short.
        channels = [channel for channel in range(16) if channel != 9][2 * index : 2 * index + 2]
        events = []
        for channel in channels:
            events += [
                (0.0, mido.Message("program_change", channel=channel, program=voice.program)),
                (0.0, mido.Message("control_change", channel=channel, control=10, value=voice.pan)),
            ]
        for count, (note, start_s, end_s) in enumerate(spans(voice)):
            key = {"channel": channels[count % 2], "note": note}
            # A player is never quite even.
            velocity = voice.velocity + int(random.integers(-6, 7))
            start_s += random.uniform(0, 0.012)
            events.append((start_s, mido.Message("note_on", velocity=velocity, **key)))
            events.append((end_s, mido.Message("note_off", **key)))
        track, now_ms = song.add_track(), 0
        for time_s, message in sorted(events, key=lambda event: event[0]):
            time_ms = round(1000 * time_s)
            track.append(message.copy(time=time_ms - now_ms))
            now_ms = time_ms
    song.save(path)


def render(voices: list[Voice], soundfont: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        midi, wav = Path(scratch, "score.mid"), Path(scratch, "audio.wav")
        write_midi(voices, midi)
        options = f"-niq --reverb=0 --chorus=0 -r {SAMPLE_RATE} -O float -T wav".split()
        subprocess.run(["fluidsynth", *options, "-F", wav, soundfont, midi], check=True)
        audio, _ = soundfile.read(wav, frames=DURATION_S * SAMPLE_RATE)
    fade = round(FADE_S * SAMPLE_RATE)
    audio[-fade:] *= np.linspace(1, 0, fade)[:, None]
    soundfile.write(target, audio * PEAK / np.abs(audio).max(), SAMPLE_RATE, subtype="PCM_16")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soundfont", type=Path, default=SOUNDFONT)
    parser.add_argument("--out", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    # FluidSynth would fall back on another sound font and still exit 0.
    if not arguments.soundfont.is_file():
        parser.error(f"{arguments.soundfont} is missing. Install fluid-soundfont-gm.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for piece in (guitar, piano, ensemble):
        target = arguments.out / f"{piece.__name__}.flac"
        render(piece(), arguments.soundfont, target)
        print(target)


if __name__ == "__main__":
    main()
