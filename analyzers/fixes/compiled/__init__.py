"""Reading and editing tests in C++, Java and Scala, with tree-sitter."""
