"""The little that every part of Dalang shares."""
