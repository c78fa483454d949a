from askew.methods.registry import CLASSES, method_class

METHODS = [name for name in CLASSES if not method_class(name).reads_time]
