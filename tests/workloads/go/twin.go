package main

const gap = 64
