package main

const gap = 0
