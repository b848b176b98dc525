# Turns CUPTI's enums of callback ids into the rows of a table of their names.
s/^ *(CUPTI_(DRIVER|RUNTIME)_TRACE_CBID_(_*cu\w*)) *=.*/[CUPTI_CB_DOMAIN_\2_API][\1] = "\3",/p
