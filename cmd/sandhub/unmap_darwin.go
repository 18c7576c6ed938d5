package main

func unmapStartUpCode() {}
