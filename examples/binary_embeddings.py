"""Searches sentences by their binary embeddings, which take a 32nd of the memory.

pip install sentence-transformers
python examples/binary_embeddings.py
"""

import numpy as np
from sentence_transformers import SentenceTransformer

import heddle

SENTENCES = [
    "The train to the coast leaves at nine.",
    "A weaver passes threads through the heddles of a loom.",
    "Bread needs flour, water, salt and time.",
    "The goalkeeper saved a penalty in the last minute.",
    "Wool is spun into yarn before it is dyed.",
    "Interest rates rose again this spring.",
]
QUERY = "How is cloth woven?"


def main() -> None:
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    embeddings = model.encode(SENTENCES)
    bits = heddle.compare_and_bitpack(embeddings, 0)
    print(f"{embeddings.nbytes} bytes of embeddings became {bits.nbytes}.")

    np.testing.assert_array_equal(bits, model.encode(SENTENCES, precision="ubinary"), strict=True)
    print("The bits are those of sentence-transformers' ubinary precision.")

    query = heddle.compare_and_bitpack(model.encode(QUERY), 0)
    distances = heddle.unpack_bits(bits ^ query).sum(axis=-1)
    print(f"\nNearest to {QUERY!r}, by the number of bits that differ:")
    for index in np.argsort(distances)[:3]:
        print(f"{distances[index]:5}  {SENTENCES[index]}")


if __name__ == "__main__":
    main()
