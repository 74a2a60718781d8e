"""Policies: plans, the trees and graphs that are made of them, what they are worth, and running them."""
