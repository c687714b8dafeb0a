"""What keywords mend and what they spoil, on names that Piper's voices speak.

    .venv/bin/pip install --group voice && .venv/bin/python benchmarks/names.py --memo FOLDER

Each of a pair of near names is said with the other as the keyword, and each rare name with itself.
The limits of the keywords' search were chosen with `--tuning`, on other names.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import cycle, product
from pathlib import Path

import numpy as np
from machine import processor
from memo import Meter, memoised_model

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from make_sample import SynthesisConfig, load_voice

from wordspan import Transcriber

MODELS = ("granite-5-ctc", "parakeet-tdt-0-6b-v3")
VOICES = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
)
SENTENCES = (
    "I think {} will call us tomorrow.",
    "Please send the report to {} before noon.",
    "We met {} at the station.",
    "Yesterday I had lunch with {}.",
)
DRUG_SENTENCE = "I take {} every morning."
LABELS = {
    "missed": "missed {} that their keyword mends",
    "right": "right {} that a near one replaces",
    "unclear": "misheard {} that a near one replaces",
}


@dataclass(frozen=True)
class Names:
    pairs: str
    rare: str
    drugs: str
    """In pairs that are often confused."""


TUNING = Names(
    """
    Michael/Michelle Daniel/Danielle Martin/Morton Julia/Julian Andrew/Andrea Robert/Roberta
    Christian/Christina Alexander/Alexandra Johnson/Johnston Marion/Marina Landon/London
    Harrison/Harris Patrick/Patricia Gordon/Jordan Melissa/Marissa Nicholas/Nicola Helen/Helena
    Anderson/Henderson Priyanka/Bianca Tamara/Samara Dalton/Walton Karina/Katrina Benson/Bronson
    Renato/Renata Mikaela/Manuela Farida/Farina Yoshiko/Yoshiki Sandeep/Mandeep Dominic/Monique
    Brian/Brianna Joseph/Josephine Steven/Stephanie Victor/Victoria Caroline/Carolina Eric/Erica
    Gabriel/Gabriella Simon/Simone Antonio/Antonia Oliver/Olivia Jason/Mason Wilson/Wilton
    Peterson/Patterson Robinson/Robertson Dennis/Denise Sandra/Sandro Maria/Mario Justin/Dustin
    Natalie/Natalia Adrian/Adriana Carson/Carlson Brandon/Brenda Richards/Richardson Laura/Lauren
    Rajesh/Ramesh Akiko/Akira Fatima/Fatma Svetlana/Svetlina Kamala/Kamila Hamilton/Hampton
    Anika/Anita Kaylee/Kylie Danilo/Daniel Priya/Maria Yusuf/Joseph Eliana/Elaine Aditi/Edith
    Kayden/Hayden Zainab/Sinbad Ayla/Leila Kavya/Claudia Ananya/Tanya
    """,
    """
    Kathryn Geoffrey Siobhan Ottley Kowloon Nguyen Dvorak Okonkwo Zbigniew Aaliyah Joaquin Mbeki
    Thibodeaux Szymanski Raghavan Oyelaran Kaczynski Brynjar Tadashi Yevgenia Quennell Llewellyn
    Bjornsson Adebayo Ishikawa Varadkar Schuyler Marchetti Halloran Kubernetes Grafana Anthropos
    Wojcik Eberhardt Fairclough Gunawardena Lindqvist Papadakis Rasmussen Tchaikovsky
    Jeffery Stephenson Meaghan Aoife Chukwuma Przybylski Venkatesan Oluwaseun Kristofferson
    Thorvaldsen Nakagawa Beauchamp Abernethy Ljubomir Sigurdardottir Mukherjee Castellanos Wozniak
    Dziedzic Haraldsson Okafor Villanueva Zielinski Featherstone Karamazov Yamaguchi Prometheon
    Istio Terraform Langerhans Oppenheim Delacroix Bhattacharya Kiplagat Montalbano Rautenbach
    Sotomayor Tremblay Uchenna Vasquez
    """,
    """
    rosuvastatin/atorvastatin hydroxyzine/hydralazine metoprolol/misoprostol lamotrigine/lamivudine
    clonidine/clozapine amlodipine/amiloride sertraline/cetirizine omeprazole/fomepizole
    """,
)
HELD_OUT = Names(
    """
    Paul/Paula Louis/Louise Francesco/Francesca Claudia/Claudio Alan/Alana Emma/Emily Jasmine/Yasmin
    Philip/Philippa Edward/Edwin Teresa/Therese Thompson/Thomas Jackson/Jacobson Lawson/Dawson
    Nelson/Nielsen Morgan/Logan Cameron/Carmen Bernard/Leonard Sophia/Sophie Howard/Harold
    Angela/Angelo Roland/Ronald Silvia/Silvio Marcus/Marco Dimitri/Demetria Anjali/Anjana
    Hassan/Hussein Keiko/Reiko Suresh/Naresh Amara/Amira Brennan/Brendan
    """,
    """
    Katharine Stephon Eoin Chinwe Nowakowski Subramanian Olumide Gudmundsson Takahashi Cholmondeley
    Dragomir Chatterjee Echeverria Kowalczyk Achebe Quintanilla Wetherby Raskolnikov Kobayashi
    Zendesk Postgres Ansible Heidegger Fontainebleau Srinivasan Kipchoge Bevilacqua Vanderbeek
    Iglesias Gauthier Nkechi Yevtushenko Alistair Mahalia Ferreira Lachlan Ingeborg Tsvetana
    Wakamatsu Przemek
    """,
    """
    lisinopril/fosinopril bupropion/buspirone fluoxetine/duloxetine carbamazepine/oxcarbazepine
    risperidone/ropinirole glipizide/glyburide azithromycin/erythromycin alprazolam/lorazepam
    """,
)


@cache
def voice_of(path: str) -> object:
    return load_voice(path)


def spoken(sentence: str, voice_path: str, folder: Path) -> dict[str, object]:
    """The arguments of `transcribe`. Without noise, a voice is deterministic."""
    path = folder / Path(voice_path).stem / f"{sentence}npz"
    if not path.exists():
        config = SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.7)
        [chunk] = voice_of(voice_path).synthesize(sentence, config)
        samples = np.pad(chunk.audio_float_array, chunk.sample_rate // 4)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, audio=samples, sample_rate=chunk.sample_rate)
    with np.load(path) as saved:
        return {"audio": saved["audio"], "sample_rate": int(saved["sample_rate"])}


def trials(names: Names) -> Iterator[tuple[str, str]]:
    """The name that is said, and the keyword."""
    for pair in names.pairs.split():
        first, second = pair.split("/")
        yield from [(first, second), (second, first)]
    for name in names.rare.split():
        yield name, name
    for pair in names.drugs.split():
        first, second = pair.split("/")
        yield from [(first, first), (second, second), (first, second), (second, first)]


def has(name: str, text: str) -> bool:
    return bool(re.search(rf"\b{name}\b", text, re.IGNORECASE))


def count(transcriber: Transcriber, names: Names, folder: Path) -> Counter[str]:
    counts = Counter[str]()
    for voice in VOICES:
        for (said, keyword), sentence in zip(trials(names), cycle(SENTENCES)):
            subject = "names" if said.istitle() else "drugs"
            sentence = sentence if subject == "names" else DRUG_SENTENCE
            request = spoken(sentence.format(said), voice, folder)
            without = transcriber.transcribe(**request).text
            with_keyword = transcriber.transcribe(**request, keywords=[keyword]).text
            if has(keyword, without):
                continue
            kind = "missed" if said == keyword else "right" if has(said, without) else "unclear"
            counts[f"{subject}, {kind}"] += 1
            if has(keyword, with_keyword):
                counts[f"{subject}, {kind}, changed"] += 1
            if has(keyword, with_keyword) != (said == keyword):
                print(f"  {kind} {said}/{keyword}: {without} > {with_keyword}", file=sys.stderr)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--memo", type=Path, required=True, help="a folder for speech and outputs")
    parser.add_argument("--model", action="append")
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    print(processor())
    for model in arguments.model or MODELS:
        transcriber = Transcriber(memoised_model(model, arguments.memo, Meter()))
        counts = count(transcriber, TUNING if arguments.tuning else HELD_OUT, arguments.memo)
        for subject, (kind, label) in product(("names", "drugs"), LABELS.items()):
            changed, total = counts[f"{subject}, {kind}, changed"], counts[f"{subject}, {kind}"]
            print(f"{model}: {label.format(subject)}: {changed} of {total}")


if __name__ == "__main__":
    main()
