# make optuna | mlflow | objectstack | wagtail [ENGINES='sqlite postgres'] [ARGS='--crash']
EXAMPLES := optuna mlflow objectstack wagtail

.PHONY: help clean $(EXAMPLES)

help:
	@echo "Name an example: $(EXAMPLES). ENGINES= picks engines, and ARGS= adds flags to the run."

$(EXAMPLES):
	$(MAKE) -C $@

clean:
	rm -rf $(EXAMPLES:%=%/build)
