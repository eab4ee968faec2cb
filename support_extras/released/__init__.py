"""What earlier releases need and nothing else uses: their import paths, names and agents.

Recordings and results made with those agents need their exact requests, so change no word that a
model reads.
"""
