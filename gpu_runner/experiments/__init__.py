"""One file for each experiment. They run trials and write down what they saw; none of them judges."""
