"""What both networks give for each cell of a grid over the picture.

A box is four distances from the cell's centre (left, up, right, down), each as the logarithm of a
number of cells.
"""

PRESENCE = slice(0, 2)  # log odds of a hand, and of a head
BOXES = slice(2, 10)  # the hand's box, then the head's
WHICH_HAND = slice(10, 14)  # logits in the order of `Part`
CHANNELS = 14
