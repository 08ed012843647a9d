//! The files of the Python tool.
