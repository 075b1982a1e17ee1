"""What plugin authors share, a module for each subject. The built-in plugins use nothing else.

Every name that a module defines without an underscore is public.
"""
